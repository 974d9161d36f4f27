-- Fit nbdev's notebooks to the site.

-- The quotation under a notebook's title is its subtitle.
function Pandoc(document)
  quarto.log.output(document)
end
