# The page is index.html with its style and scripts inside. The scripts become one module, main.js
# last, so their top-level names must differ.
PAGE := src/html/page
PAGE_SCRIPTS := $(filter-out %/main.js,$(sort $(wildcard $(PAGE)/*.js))) $(PAGE)/main.js

$(BUILD)/src/html/template.html: $(PAGE)/index.html $(PAGE)/style.css $(PAGE_SCRIPTS)
	@mkdir -p $(@D)
	sed '/^import {$$/,/^} from /d; /^import /d; s/^export //' $(PAGE_SCRIPTS) >$(@D)/page.js
	sed -e '\|/\* style.css \*/|{r $(PAGE)/style.css' -e 'd}' \
	    -e '\|/\* main.js \*/|{r $(@D)/page.js' -e 'd}' $< >$@

$(BUILD)/src/html/html.o: $(BUILD)/src/html/template.html
