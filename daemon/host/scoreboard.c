/* Maps the scoreboard's file, or reads a copy of it. */
#include "host/scoreboard.h"

#include "base/system.h"
#include "host/home.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const char name[] = "pulse";
static pbd_scoreboard_words *words;

bool pbd_scoreboard_open(pbd_error *err)
{
    pbd_path path = pbd_home_file(name);
    int fd = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    bool ok = fd >= 0 && (errno = posix_fallocate(fd, 0, sizeof *words)) == 0 &&
              (words = mmap(NULL, sizeof *words, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) !=
                  MAP_FAILED;
    if (!ok)
        pbd_error_set(err, PBD_SYSTEM, "%s: %m", path.text);
    close(fd);
    return ok;
}

pbd_scoreboard_words *pbd_scoreboard(void)
{
    return words;
}

void pbd_scoreboard_set_mark(void)
{
    words->mark = pbd_unique_bits();
    msync(words, sizeof *words, MS_SYNC);
}

pbd_scoreboard_words pbd_scoreboard_read(void)
{
    pbd_scoreboard_words copy = {0};
    pbd_read_start(pbd_home_file(name).text, &copy, sizeof copy);
    return copy;
}
