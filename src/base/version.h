#pragma once

#define PTRACE_VERSION "0.2.0"
