"""HTML pages with no scripts and no outside files: the templates, the stylesheet and the chart."""
