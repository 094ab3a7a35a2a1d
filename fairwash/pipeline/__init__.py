"""The workflow side: config, files, stages, tables and figures."""
