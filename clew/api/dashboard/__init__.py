"""The dashboard: a static app in `static/`, and the routes that sign a browser in."""
