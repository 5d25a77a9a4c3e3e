"""The thresholds by which a session is judged."""

from pydantic import Field

from .basics import Settings


class QualityRules(Settings):
    """[quality] in study.toml. They are kept with the plan of analysis at the first real run."""

    leave_out: bool = Field(
        default=False,
        description="Leave unusable sessions out of the study's fit. The result is given both ways.\n"
        "A study.toml without this line keeps everyone.",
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
    belief_unchanged_limit: float = Field(
        default=0.0,
        ge=0,
        le=1,
        description="A session is unusable if E2 is E1 on this share of trials or more; 0 for no limit. The first\n"
        "paper excluded someone at 0.84.",
    )
    belief_away_limit: float = Field(
        default=0.0,
        ge=0,
        le=1,
        description="The same for updates away from the rate. That paper excluded someone at 0.18.",
    )
    belief_suspicion_excludes: bool = Field(
        default=False,
        description="Suspecting the rates or the purpose makes a session unusable, and not only doubtful. That paper\n"
        "excluded someone who recognised that the rates were invented.",
    )
    judgement_choice_s: float = Field(
        default=0.2, ge=0, description="Quicker choices count against a session, unless they follow the tilt."
    )
