"""The judgement task: its design, schedule, Gabor, payment, screens and texts."""
