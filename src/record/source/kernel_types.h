#pragma once

// The offset in bytes of a member of one of the running kernel's structures, or -1.
int kernel_member_offset(const char *structure, const char *member);
