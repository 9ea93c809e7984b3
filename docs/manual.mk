# The manual, its pages for man, and completion, for make install. A command's file has its name.
COMMANDS := $(basename $(notdir $(shell grep -l '^REGISTER.commands' src/cli/*.c)))
MANUAL_PAGES := $(BUILD)/man/ptrace.1 $(COMMANDS:%=$(BUILD)/man/ptrace-%.1)
ZSH_COMPLETIONS ?= zsh/site-functions

all: $(MANUAL_PAGES) $(BUILD)/completion/ptrace $(BUILD)/completion/_ptrace
INSTALLED_DATA += $(MANUAL_PAGES:=:man/man1) $(BUILD)/completion/ptrace:bash-completion/completions \
                  $(BUILD)/completion/_ptrace:$(ZSH_COMPLETIONS) README.md:doc/ptrace \
                  CHANGELOG.md:doc/ptrace $(addsuffix :doc/ptrace/docs,$(wildcard docs/*.md docs/*.png)) \
                  $(addsuffix :doc/ptrace/examples,$(wildcard examples/*.c))

$(MANUAL_PAGES): $(BUILD)/man/%.1: $(BUILD)/ptrace
	@mkdir -p $(@D)
	$< manual $(*:ptrace-%=%) >$@

$(BUILD)/completion/ptrace: scripts/shell/completion.bash
	install -D -m 644 $< $@

$(BUILD)/completion/_ptrace: scripts/shell/completion.zsh
	install -D -m 644 $< $@
