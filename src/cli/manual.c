// The command reference, as Markdown or as manual pages, from the descriptors that parsing uses.
#include "src/base/version.h"
#include "src/cli/command.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    void (*begin)(const Command *command, const char *synopsis);
    void (*heading)(const char *text);
    void (*paragraph)(const char *text);
    void (*item)(const char *term, const char *text);
    void (*subitem)(const char *term, const char *text); // belongs to the last item
} Markup;

static void put_escaped(const char *text, const char *special) {
    for (; *text; text++)
        printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
}

static void put_markdown(const char *text) {
    put_escaped(text, "\\`*_<[");
    putchar('\n');
}

static void markdown_begin(const Command *command, const char *synopsis) {
    g_auto(GStrv) forms = g_strsplit(synopsis, "\n", -1);
    g_autofree char *joined = g_strjoinv("` or `", forms);
    printf("\n## %s\n\n`%s`: %s.\n", command->name, joined, command->summary);
}

static void markdown_heading(const char *text) {
    printf("\n**%s**\n", text);
}

// Lines that were laid out for a terminal keep their layout.
static void markdown_paragraph(const char *text) {
    if (strchr(text, '\n')) {
        printf("\n```\n%s\n```\n", text);
    } else {
        putchar('\n');
        put_markdown(text);
    }
}

static void markdown_item(const char *term, const char *text) {
    printf("- `%s`: ", term);
    put_markdown(text);
}

static void markdown_subitem(const char *term, const char *text) {
    fputs("  ", stdout);
    markdown_item(term, text);
}

// Each line starts with a zero-width space, so that none is taken for a request.
static void put_roff(const char *text) {
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        fputs("\\&", stdout);
        put_escaped(*line, "\\-");
        putchar('\n');
    }
}

static void roff_begin(const Command *command, const char *synopsis) {
    g_autofree char *name = g_strconcat("ptrace", *command->name ? "-" : "", command->name, NULL);
    g_autofree char *title = g_ascii_strup(name, -1);
    printf(".TH %s 1 \"\" \"ptrace " PTRACE_VERSION "\"\n.SH NAME\n%s \\- %s\n.SH SYNOPSIS\n.nf\n",
           title, name, command->summary);
    put_roff(synopsis);
    printf(".fi\n.SH DESCRIPTION\n%s.\n", command->summary);
}

static void roff_heading(const char *text) {
    g_autofree char *capitals = g_ascii_strup(text, -1);
    printf(".SH %s\n", capitals);
}

static void roff_paragraph(const char *text) {
    puts(strchr(text, '\n') ? ".PP\n.nf" : ".PP");
    put_roff(text);
    puts(".fi");
}

static void roff_item(const char *term, const char *text) {
    fputs(".TP\n.B ", stdout);
    put_roff(term);
    put_roff(text);
}

static void roff_subitem(const char *term, const char *text) {
    puts(".RS");
    roff_item(term, text);
    puts(".RE");
}

static const Markup markdown = {markdown_begin, markdown_heading, markdown_paragraph, markdown_item,
                                markdown_subitem};
static const Markup roff = {roff_begin, roff_heading, roff_paragraph, roff_item, roff_subitem};

static void write_options(void (*item)(const char *, const char *), const Option *options) {
    for (const Option *option = options; option && option->name; option++) {
        g_autofree char *letter = g_strdup_printf("-%c, ", option->letter);
        g_autofree char *term = g_strconcat(option->letter ? letter : "", "--", option->name,
                                            option->value ? " " : "", option->value, NULL);
        item(term, option->help);
    }
}

static void write_kinds(const Markup *markup, const Command *command) {
    markup->heading("Kinds");
    for (size_t i = 0; command->kind_at(i); i++) {
        markup->item(command->kind_at(i)->name, command->kind_at(i)->summary);
        write_options(markup->subitem, command->kind_at(i)->options);
    }
}

// A line for each form of the command.
static char *synopsis_of(const Command *command) {
    g_autofree char *start =
        g_strconcat("\nptrace ", command->name, command->options[0] ? " [OPTION...]" : "",
                    command->usage ? " " : "", NULL);
    GString *synopsis = g_string_new(command->usage);
    g_string_replace(synopsis, "\n", start, 0);
    return g_string_free(g_string_prepend(synopsis, start + 1), false);
}

// With `written`, which maps a list to the command that showed it, long lists stand only once.
static void write_command(const Markup *markup, const Command *command, GHashTable *written) {
    g_autofree char *synopsis = synopsis_of(command);
    markup->begin(command, synopsis);
    g_autofree char *details = g_strdup(command->details);
    if (details)
        markup->paragraph(g_strchomp(details));
    if (command->options[0])
        markup->heading("Options");
    for (int i = 0; i < MAX_OPTION_LISTS && command->options[i]; i++) {
        const Option *list = command->options[i];
        const char *first_user = written ? g_hash_table_lookup(written, list) : NULL;
        if (!first_user || !list[1].name) {
            write_options(markup->item, list);
            if (written)
                g_hash_table_insert(written, (void *)list, (void *)command->name);
            continue;
        }
        g_autoptr(GString) names = g_string_new(NULL);
        for (const Option *option = list; option->name; option++)
            g_string_append_printf(names, "%s--%s", names->len ? " " : "", option->name);
        g_autofree char *text = g_strconcat("As for ", first_user, NULL);
        markup->item(names->str, text);
    }
    if (command->kind_at)
        write_kinds(markup, command);
}

static void write_index_page(void) {
    roff_begin(&(Command){"", .summary = "Page-fault and memory-reference tracer"},
               "ptrace COMMAND [OPTION...]");
    roff_paragraph("ptrace shows which pages a program touches, when, from which function and why, "
                   "and what would happen with another memory size or paging policy. It works on "
                   "unmodified binaries. The trace is ptrace.data unless it is named.");
    roff_heading("Examples");
    roff_item("Where do my page faults come from?", "ptrace run -- CMD; ptrace report");
    roff_item("Why is cold start slow?",
              "ptrace run --level touches --cold -- CMD; ptrace report files");
    roff_item("How much memory does it need?",
              "ptrace run --level references -- CMD; ptrace sim curve");
    roff_item("Would another policy help?", "ptrace sim compare; ptrace advise");
    roff_heading("Commands");
    for (size_t i = 0; command_at(i); i++) {
        g_autofree char *page = g_strdup_printf("ptrace-%s(1)", command_at(i)->name);
        roff_item(page, command_at(i)->summary);
    }
    roff_heading("See also");
    roff_paragraph("The manual is installed in share/doc/ptrace; it begins with README.md. "
                   "The system call of the same name is in ptrace(2).");
}

static void write_reference(void) {
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    puts(
        "# Commands\n\nThis page is the output of `ptrace manual`. A usage error exits with 2, and "
        "any other failure with 1,\nunless the command runs a program.");
    for (CommandGroup group = 0; group < GROUP_COUNT; group++)
        for (size_t i = 0; command_at(i); i++)
            if (command_at(i)->group == group)
                write_command(&markdown, command_at(i), written);
}

static int run(const Invocation *invocation, GError **error) {
    const char *page = invocation->arguments[0];
    if (!page)
        write_reference();
    else if (!strcmp(page, "ptrace"))
        write_index_page();
    else if (command_named(page))
        write_command(&roff, command_named(page), NULL);
    else
        fail(error, "there is no command '%s'", page);
    return STATUS_OK;
}

static const Command manual = {
    .name = "manual",
    .group = GROUP_HELP,
    .usage = "[COMMAND | ptrace]",
    .summary = "Print the command reference as Markdown, or one manual page as roff",
    .run = run,
};
REGISTER(commands, manual);
