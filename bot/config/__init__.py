"""A repository's rules, from `.github/firstbad.yml`."""
