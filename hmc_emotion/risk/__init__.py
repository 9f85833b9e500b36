"""Early risk detection: replaying histories, alert rules, and eRisk's metrics and protocol."""
