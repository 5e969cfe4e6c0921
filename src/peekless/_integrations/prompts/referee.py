from peekless._integrations.prompts.submitter import GuardedResult

__all__ = ["GuardedResult"]
