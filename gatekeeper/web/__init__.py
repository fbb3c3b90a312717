"""The workbench: pages for the browser, and the gate over HTTP."""
