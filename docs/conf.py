"""Sphinx settings. The build needs no network."""

import nilearn_sblr

project = "nilearn_sblr"
copyright = "2027, the nilearn_sblr developers"
release = nilearn_sblr.__version__
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build"]
html_theme = "pydata_sphinx_theme"
html_theme_options = {"header_links_before_dropdown": 7}
html_title = "nilearn_sblr"
myst_heading_anchors = 3
autodoc_typehints = "none"
templates_path = ["_templates"]
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "within_subsection_order": "FileNameSortKey",
    "ignore_repr_types": r"matplotlib\.",
    "download_all_examples": False,
    "write_computation_times": False,
    "reset_modules": ("matplotlib",),
}


def skip_scikit_learn(app, what, name, member, skip, options):
    """Leave the methods that every estimator has to scikit-learn's manual."""
    return (getattr(member, "__module__", None) or "").startswith("sklearn") or None


def setup(app):
    app.connect("autodoc-skip-member", skip_scikit_learn)
