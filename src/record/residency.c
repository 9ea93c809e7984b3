#include "src/record/residency.h"

#include <glib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// Further than any folio that holds the file's end can reach.
static const uint64_t FAR_BEYOND = 1 << 30;

uint64_t pages_in_bytes(uint64_t bytes) {
    return (bytes + getpagesize() - 1) / getpagesize();
}

static bool map_view(Residency *residency, int fd, uint64_t first, uint64_t pages) {
    void *view = mmap(NULL, pages * getpagesize(), PROT_NONE, MAP_SHARED, fd,
                      (off_t)(first * getpagesize()));
    *residency = view == MAP_FAILED ? (Residency){0} : (Residency){view, pages};
    return residency->view;
}

// A page that the file does not have cannot be resident.
static bool mincore_is_truthful(int fd) {
    struct stat status;
    Residency beyond;
    uint8_t resident = 1;
    if (fstat(fd, &status) ||
        !map_view(&beyond, fd, pages_in_bytes(status.st_size + FAR_BEYOND), 1))
        return false;
    residency_read(&beyond, 0, 1, &resident);
    residency_close(&beyond);
    return !(resident & 1);
}

bool residency_open(Residency *residency, int fd, uint64_t pages) {
    *residency = (Residency){0};
    return mincore_is_truthful(fd) && (!pages || map_view(residency, fd, 0, pages));
}

void residency_close(Residency *residency) {
    if (residency->view)
        munmap(residency->view, residency->pages * getpagesize());
    *residency = (Residency){0};
}

bool residency_read(const Residency *residency, uint64_t first, uint64_t count, uint8_t *bytes) {
    return !mincore(residency->view + first * getpagesize(), count * getpagesize(), bytes);
}

int64_t resident_pages(int fd, uint64_t pages) {
    Residency residency;
    if (!residency_open(&residency, fd, pages))
        return -1;
    uint8_t bytes[4096];
    int64_t resident = 0;
    for (uint64_t first = 0; first < pages; first += sizeof bytes) {
        uint64_t count = MIN(pages - first, sizeof bytes);
        if (!residency_read(&residency, first, count, bytes)) {
            resident = -1;
            break;
        }
        for (uint64_t i = 0; i < count; i++)
            resident += bytes[i] & 1;
    }
    residency_close(&residency);
    return resident;
}
