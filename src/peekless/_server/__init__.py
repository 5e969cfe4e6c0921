"""A holdout over HTTP: a JSON API and pages. Rules, rows and the reveal stay on the vault's machine."""
