"""`firstbad demo`: the whole loop on this machine, with a stand-in for GitHub and everything else real."""
