// libbpf would find offsets too, but it copies and indexes megabytes of types first, which takes
// longer than all the rest of a short recording. This walks them where they lie.
#include "src/record/source/kernel_types.h"

#include "decode/cursor.h"

#include <bpf/btf.h>
#include <string.h>

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"

// What follows a type of each kind: a fixed part, and a part for each of its members.
static const struct {
    uint8_t fixed, each;
} trailers[NR_BTF_KINDS] = {
    [BTF_KIND_INT] = {sizeof(uint32_t)},
    [BTF_KIND_ARRAY] = {sizeof(struct btf_array)},
    [BTF_KIND_STRUCT] = {0, sizeof(struct btf_member)},
    [BTF_KIND_UNION] = {0, sizeof(struct btf_member)},
    [BTF_KIND_ENUM] = {0, sizeof(struct btf_enum)},
    [BTF_KIND_FUNC_PROTO] = {0, sizeof(struct btf_param)},
    [BTF_KIND_VAR] = {sizeof(struct btf_var)},
    [BTF_KIND_DATASEC] = {0, sizeof(struct btf_var_secinfo)},
    [BTF_KIND_DECL_TAG] = {sizeof(struct btf_decl_tag)},
    [BTF_KIND_ENUM64] = {0, sizeof(struct btf_enum64)},
};

// Linux 6.16 lets the file be mapped.
static GBytes *load_types(void) {
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(KERNEL_TYPES, false, NULL);
    if (mapped)
        return g_mapped_file_get_bytes(mapped);
    char *contents;
    size_t size;
    return g_file_get_contents(KERNEL_TYPES, &contents, &size, NULL)
               ? g_bytes_new_take(contents, size)
               : NULL;
}

int kernel_member_offset(const char *structure, const char *member) {
    static GBytes *types;
    if (!types && !(types = load_types()))
        return -1;
    const struct btf_header *header = g_bytes_get_data(types, NULL);
    const uint8_t *body = (const uint8_t *)header + header->hdr_len;
    const char *names = (const char *)body + header->str_off;
    Cursor cursor = {body + header->type_off, header->type_len};
    for (const struct btf_type *type; (type = (const void *)cursor_take(&cursor, sizeof *type)) &&
                                      btf_kind(type) < NR_BTF_KINDS;) {
        cursor_take(&cursor, trailers[btf_kind(type)].fixed +
                                 trailers[btf_kind(type)].each * btf_vlen(type));
        if (!btf_is_struct(type) || strcmp(names + type->name_off, structure) != 0)
            continue;
        for (unsigned i = 0; i < btf_vlen(type); i++)
            if (!strcmp(names + btf_members(type)[i].name_off, member))
                return (int)btf_member_bit_offset(type, i) / 8;
    }
    return -1;
}
