"""The belief task: its design, schedule, base-rate rule, screens, texts and event lists."""
