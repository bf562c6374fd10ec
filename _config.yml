title: leanclip
author: the leanclip developers
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [.venv, _build, results, lib, tests, tools, data, "notebooks/*.py"]
execute:
  execute_notebooks: "off" # papermill has run them
bibtex_bibfiles: [book/references.bib]
parse:
  myst_enable_extensions: [colon_fence, dollarmath, deflist]
sphinx:
  config:
    extensions: # Jupyter Book's own list holds sphinx_thebe, whose script fails in the browser's console
      - jupyter_book
      - myst_nb
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinx_togglebutton
      - sphinxcontrib.bibtex
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx-mathjax-offline
    bibtex_reference_style: author_year
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    nb_merge_streams: true
    nb_render_markdown_format: myst
    myst_heading_anchors: 3
    autodoc_typehints: none
    autodoc_member_order: bysource
    napoleon_use_param: false
    default_role: code
    nitpick_ignore_regex: [["py:.*", ".*"]] # types from other libraries have no page here
    html_context: {default_mode: auto}
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_theme_options:
      navbar_persistent: []
      home_page_in_toc: true
      use_download_button: true
