/* Preloaded into each rank. Open MPI's monitoring calls the function below for each message that it
 * sends, those inside collectives too. Its own counts can be read only when a rank ends, so these
 * go to the file $TRAFFIC_FILE: a matrix with a row for each sender. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    int64_t messages, bytes;
} count;

static size_t number(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtoul(text, NULL, 10) : 0;
}

static count *own_row(void)
{
    const char *path = getenv("TRAFFIC_FILE");
    size_t ranks = number("OMPI_COMM_WORLD_SIZE");
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    count *matrix =
        mmap(NULL, ranks * ranks * sizeof *matrix, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (matrix == MAP_FAILED)
        abort();
    close(fd);
    return matrix + number("OMPI_COMM_WORLD_RANK") * ranks;
}

void mca_common_monitoring_record_pml(int receiver, size_t bytes, int tag);

void mca_common_monitoring_record_pml(int receiver, size_t bytes, int tag)
{
    static count *row;
    (void)tag;
    row = row ? row : own_row();
    row[receiver].messages++;
    row[receiver].bytes += (int64_t)bytes;
}
