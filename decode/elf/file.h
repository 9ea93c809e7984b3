// An ELF file, read lazily with pread and without readahead. Its contents may be anything: whatever
// is malformed reads as absent, and so does what is first asked for after the file was rewritten.
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

typedef struct {
    Elf *elf;
    GElf_Ehdr header;
    GArray *segments; // the GElf_Phdr of each PT_LOAD
    GElf_Phdr eh_frame_index;
    char *build_id; // hexadecimal, or ""
    struct stat status;
    int fd;
    bool owns_fd;
    GHashTable *blocks; // what elf_file_read() has fetched, by block number
} ElfFile;

typedef struct {
    Elf_Scn *handle; // NULL where there is no such section
    const char *name;
    GElf_Shdr header;
} Section;

// Each returns NULL unless the file is an executable or a shared library, or the debug file of one.
// The first borrows the descriptor; the second takes it over, and accepts -1.
ElfFile *elf_file_borrow(int fd);
ElfFile *elf_file_adopt(int fd);
ElfFile *elf_file_from_bytes(const void *bytes, size_t size);
void elf_file_free(ElfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_free)

// Steps through the sections, starting from a zeroed one.
bool elf_file_next_section(ElfFile *file, Section *section);
Section elf_file_section(ElfFile *file, const char *name);
Section elf_file_section_of_type(ElfFile *file, uint32_t type);
Section elf_file_section_at(ElfFile *file, uint64_t address);
// The whole of a section, which lasts as long as the file; NULL if it is missing or empty.
Elf_Data *elf_file_contents(ElfFile *file, Elf_Scn *section);

// The loadable segment whose bytes in the file include this virtual address, or NULL.
const GElf_Phdr *elf_file_segment_at(const ElfFile *file, uint64_t address);
// Copies bytes from a virtual address. Each block of the file is fetched once.
bool elf_file_read(ElfFile *file, uint64_t address, void *bytes, size_t size);
void elf_file_preload(ElfFile *file, uint64_t address, uint64_t size);
