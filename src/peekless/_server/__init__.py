"""A holdout over HTTP: a JSON API and pages. It can ask and show; administration stays on the vault's machine."""
