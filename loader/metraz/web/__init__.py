"""The workbench: a thin layer of pages over `appraisal`."""
