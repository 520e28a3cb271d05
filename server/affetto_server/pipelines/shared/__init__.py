"""The steps that several pipelines take."""
