"""What users call to fit. Each workflow is a plan for the engine."""
