"""Wilson (2006): learning velar palatalization under a substantive bias."""
