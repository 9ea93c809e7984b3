#include "decode/elf/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BLOCK_BYTES = 4096,
    MAX_NOTE_BYTES = 1 << 16,
    MAX_BUILD_ID_BYTES = 64,
    MAX_SECTION_BYTES = 1 << 30
};

static bool is_unchanged(const ElfFile *file) {
    struct stat now;
    return !fstat(file->fd, &now) && now.st_size == file->status.st_size &&
           now.st_mtim.tv_sec == file->status.st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == file->status.st_mtim.tv_nsec;
}

static char *build_id_among(Elf_Data *notes) {
    GElf_Nhdr note;
    size_t name, value;
    for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &value));) {
        const uint8_t *bytes = notes->d_buf;
        if (note.n_type != NT_GNU_BUILD_ID || note.n_descsz > MAX_BUILD_ID_BYTES ||
            note.n_namesz != sizeof "GNU" || memcmp(bytes + name, "GNU", sizeof "GNU") != 0)
            continue;
        GString *text = g_string_new(NULL);
        for (size_t i = 0; i < note.n_descsz; i++)
            g_string_append_printf(text, "%02x", bytes[value + i]);
        return g_string_free(text, false);
    }
    return NULL;
}

static void read_program_headers(ElfFile *file) {
    GElf_Phdr header;
    for (int i = 0; i < file->header.e_phnum && gelf_getphdr(file->elf, i, &header); i++) {
        if (header.p_type == PT_LOAD)
            g_array_append_val(file->segments, header);
        else if (header.p_type == PT_GNU_EH_FRAME)
            file->eh_frame_index = header;
        else if (header.p_type == PT_NOTE && !file->build_id && header.p_filesz < MAX_NOTE_BYTES)
            file->build_id = build_id_among(
                elf_getdata_rawchunk(file->elf, (int64_t)header.p_offset, header.p_filesz,
                                     header.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR));
    }
}

ElfFile *elf_file_borrow(int fd) {
    g_autoptr(ElfFile) file = g_new0(ElfFile, 1);
    file->fd = fd;
    file->segments = g_array_new(false, false, sizeof(GElf_Phdr));
    file->blocks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (fstat(fd, &file->status) || !S_ISREG(file->status.st_mode))
        return NULL;
    posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
    elf_version(EV_CURRENT);
    file->elf = elf_begin(fd, ELF_C_READ, NULL);
    if (!gelf_getehdr(file->elf, &file->header) ||
        (file->header.e_type != ET_EXEC && file->header.e_type != ET_DYN))
        return NULL;
    read_program_headers(file);
    // The program headers of a debug file, or of Go's linker, may not lead to the note.
    if (!file->build_id)
        file->build_id = build_id_among(
            elf_file_contents(file, elf_file_section(file, ".note.gnu.build-id").handle));
    if (!file->build_id)
        file->build_id = g_strdup("");
    return g_steal_pointer(&file);
}

ElfFile *elf_file_adopt(int fd) {
    if (fd < 0)
        return NULL;
    ElfFile *file = elf_file_borrow(fd);
    if (file)
        file->owns_fd = true;
    else
        close(fd);
    return file;
}

ElfFile *elf_file_from_bytes(const void *bytes, size_t size) {
    int fd = memfd_create("elf", MFD_CLOEXEC);
    if (fd >= 0 && write(fd, bytes, size) != (ssize_t)size) {
        close(fd);
        return NULL;
    }
    return elf_file_adopt(fd);
}

void elf_file_free(ElfFile *file) {
    if (!file)
        return;
    elf_end(file->elf);
    if (file->owns_fd)
        close(file->fd);
    g_array_unref(file->segments);
    g_hash_table_unref(file->blocks);
    g_free(file->build_id);
    g_free(file);
}

bool elf_file_next_section(ElfFile *file, Section *section) {
    size_t names;
    section->handle = elf_nextscn(file->elf, section->handle);
    if (!section->handle || !gelf_getshdr(section->handle, &section->header) ||
        elf_getshdrstrndx(file->elf, &names)) {
        *section = (Section){.name = ""};
        return false;
    }
    section->name = elf_strptr(file->elf, names, section->header.sh_name) ?: "";
    return true;
}

Section elf_file_section(ElfFile *file, const char *name) {
    Section section = {0};
    while (elf_file_next_section(file, &section) && !g_str_equal(section.name, name))
        continue;
    return section;
}

Section elf_file_section_of_type(ElfFile *file, uint32_t type) {
    Section section = {0};
    while (elf_file_next_section(file, &section) && section.header.sh_type != type)
        continue;
    return section;
}

static bool occupies(const GElf_Shdr *header, uint64_t address) {
    bool is_tbss = header->sh_flags & SHF_TLS && header->sh_type == SHT_NOBITS;
    return header->sh_flags & SHF_ALLOC && !is_tbss && address - header->sh_addr < header->sh_size;
}

Section elf_file_section_at(ElfFile *file, uint64_t address) {
    Section section = {0};
    while (elf_file_next_section(file, &section) && !occupies(&section.header, address))
        continue;
    return section;
}

Elf_Data *elf_file_contents(ElfFile *file, Elf_Scn *section) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_size > MAX_SECTION_BYTES ||
        !is_unchanged(file))
        return NULL;
    Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf && data->d_size ? data : NULL;
}

const GElf_Phdr *elf_file_segment_at(const ElfFile *file, uint64_t address) {
    for (unsigned i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (address - segment->p_vaddr < segment->p_filesz)
            return segment;
    }
    return NULL;
}

static const uint8_t *block_at(ElfFile *file, uint64_t offset) {
    void *key = GSIZE_TO_POINTER(offset / BLOCK_BYTES);
    uint8_t *block = g_hash_table_lookup(file->blocks, key);
    if (block || offset >= (uint64_t)file->status.st_size || !is_unchanged(file))
        return block;
    block = g_malloc0(BLOCK_BYTES);
    if (pread(file->fd, block, BLOCK_BYTES, (off_t)(offset - offset % BLOCK_BYTES)) <= 0) {
        g_free(block);
        return NULL;
    }
    g_hash_table_insert(file->blocks, key, block);
    return block;
}

bool elf_file_read(ElfFile *file, uint64_t address, void *bytes, size_t size) {
    const GElf_Phdr *segment = elf_file_segment_at(file, address);
    if (!segment)
        return false;
    uint64_t offset = address - segment->p_vaddr + segment->p_offset;
    for (size_t done = 0, part; done < size; done += part, offset += part) {
        const uint8_t *block = block_at(file, offset);
        if (!block)
            return false;
        part = MIN(size - done, BLOCK_BYTES - offset % BLOCK_BYTES);
        memcpy((uint8_t *)bytes + done, block + offset % BLOCK_BYTES, part);
    }
    return true;
}

void elf_file_preload(ElfFile *file, uint64_t address, uint64_t size) {
    const GElf_Phdr *segment = elf_file_segment_at(file, address);
    if (!segment)
        return;
    uint64_t start = address - segment->p_vaddr + segment->p_offset;
    size = MIN(size, (uint64_t)file->status.st_size) + start % BLOCK_BYTES;
    start -= start % BLOCK_BYTES;
    posix_fadvise(file->fd, (off_t)start, (off_t)size, POSIX_FADV_WILLNEED);
    for (uint64_t done = 0; done < size && block_at(file, start + done);)
        done += BLOCK_BYTES;
}
