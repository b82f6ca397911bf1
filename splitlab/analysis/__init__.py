"""Questions put to a trace, answered as DataFrames. Nothing here knows any one contract."""
