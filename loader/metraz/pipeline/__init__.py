"""Read, copy to staging, merge, link and derive: one transaction for each source."""
