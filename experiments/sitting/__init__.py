"""One sitting at the screen, whatever the task: the stage, the flash, questionnaires, and how it ends."""
