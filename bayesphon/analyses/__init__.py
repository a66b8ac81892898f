"""The verbs that users call. Each builds a model, runs inference on it, and returns a `Result`."""
