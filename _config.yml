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
  extra_extensions: [sphinx.ext.autodoc, sphinx.ext.napoleon, sphinx-mathjax-offline]
  config:
    bibtex_reference_style: author_year
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    nb_render_markdown_format: myst
    myst_heading_anchors: 3
    autodoc_typehints: none
    autodoc_member_order: bysource
    napoleon_use_param: false
    default_role: code
    nitpick_ignore_regex: [["py:.*", ".*"]] # types from other libraries have no page here
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_theme_options:
      navbar_persistent: []
      home_page_in_toc: true
      use_download_button: true
