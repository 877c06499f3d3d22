name: undrift
display_name: undrift
contributions:
  commands:
    - id: undrift.read
      title: Read localizations
      python_name: undrift.viewers.napari.reader:get_reader
    - id: undrift.panel
      title: Correct drift
      python_name: undrift.viewers.napari.panel:Panel
  readers:
    # undrift goes by a file's content, but napari by its name, and "*" would make it ask which
    # reader to use for every image. The panel opens a file of any name.
    - command: undrift.read
      accepts_directories: false
      filename_patterns:
        ["*.ascii", "*.csv", "*.dat", "*.h5", "*.hdf5", "*.json", "*.mat", "*.npy",
         "*.parquet", "*.pmx", "*.tsv", "*.txt", "*.xls", "*.csv.gz", "*.tsv.gz", "*.txt.gz"]
  widgets:
    - command: undrift.panel
      display_name: Correct drift
