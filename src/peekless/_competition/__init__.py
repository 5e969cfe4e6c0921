"""Teams, rules, quotas and standings around one holdout, kept in its vault. Nothing here knows of HTTP."""
