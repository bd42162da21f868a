# Jupyter Book's settings. `jupyter-book build book/` shows the run named by $SYNOVIA_RUN, else data/reference/.
title: Synovia
author: the Synovia contributors
copyright: ""
only_build_toc_files: true

execute:
  execute_notebooks: "off"  # synovia.report.extension runs the chapters, and hands over notebooks

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

sphinx:
  config:
    # Jupyter Book's own list, cut to what the book uses: Thebe would load a script from the internet.
    extensions:
      - myst_nb
      - jupyter_book
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - synovia.report.extension
    nb_custom_formats:
      .py: [nbformat.reads, {as_version: 4}]
    nb_code_prompt_show: Show code
    nb_code_prompt_hide: Hide code
    html_math_renderer: mathml
    html_copy_source: false
    html_show_copyright: false
    html_context: {default_mode: auto}  # without it, the theme logs an error in the browser
    html_theme_options:
      home_page_in_toc: true
      navbar_persistent: []  # a second search box, in a bar of its own
      use_download_button: false
      use_fullscreen_button: false
      footer_content_items: [extra-footer.html]
      extra_footer: Made with Synovia. For research use only; not a medical device.
