from peekless._holdout.requests.rule_files import rules_of

__all__ = ["rules_of"]
