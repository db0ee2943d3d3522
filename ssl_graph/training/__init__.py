"""The Lightning side: one module, one data module, and what keeps a run alive."""
