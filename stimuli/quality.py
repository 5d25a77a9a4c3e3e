"""The thresholds by which a session is judged."""

from pydantic import Field

from .basics import Settings


class QualityRules(Settings):
    """[quality] in study.toml. They are kept with the plan of analysis at the first real run."""

    leave_out: bool = Field(
        default=False,
        description="Leave unusable sessions out of the study's fit, and offer their place again. The result is\n"
        "given both ways.",
    )
    evidence: float = Field(
        default=6.0,
        gt=0,
        description="How sure we must be that a stretch of trials went wrong, as a log likelihood ratio. Higher is\n"
        "more lenient.",
    )
    most_spoiled: float = Field(
        default=0.25, gt=0, le=1, description="A longer stretch, as a share of the trials, makes a session unusable."
    )
    least_done: float = Field(
        default=0.5, ge=0, le=1, description="So does being left with less than this share of the trials."
    )
    belief_reading_s: float = Field(default=1.0, ge=0, description="Nobody reads an event and answers more quickly.")
    belief_update_s: float = Field(default=0.5, ge=0, description="Few second estimates are given more quickly.")
    judgement_choice_s: float = Field(default=0.2, ge=0, description="Nobody judges a tilt more quickly.")
