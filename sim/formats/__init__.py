"""General file formats that several subjects read or write."""
