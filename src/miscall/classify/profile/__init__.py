"""The profile of a run: how often each kind of error arises in one sample's library."""
