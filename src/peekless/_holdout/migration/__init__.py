"""Brings vaults and public records of formats 1 and 2 to the present one. Nothing else knows those formats."""
