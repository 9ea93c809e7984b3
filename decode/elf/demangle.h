// Turns a linker's symbol into the name in the source.
#pragma once

typedef enum { LANGUAGE_C, LANGUAGE_CXX, LANGUAGE_RUST, LANGUAGE_GO } Language;

// A new string, without parameters, hash, version or the suffix of a compiler's clone (".cold",
// ".isra.0"). `language` may be NULL.
char *demangle(const char *symbol, Language *language);
