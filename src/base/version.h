#pragma once

#define PTRACE_VERSION "0.1.0"
