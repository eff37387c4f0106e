"""The paper's study: trained methods compared, its claims tested, and its tables and figures."""
