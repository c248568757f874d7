"""From two refs to a commit list, worksheets and release notes."""
