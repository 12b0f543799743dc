\name{pbd_save}
\alias{pbd_save}
\title{Write an array to a file}
\description{
The workers write the file, each its own part, so a dataset on the daemon does not pass through R.
The file appears whole or not at all.
}
\usage{
pbd_save(x, path)
}
\arguments{
  \item{x}{a handle, or anything that \code{\link{pbd_put}} takes. A named list of those goes into
    an archive, such as an \file{.npz}.}
  \item{path}{its extension names the format, as for \command{pbdctl}. If the daemon is your own and
    runs on this host alone, the file may lie anywhere. Otherwise it must be inside the daemon's
    \code{data_dirs}.}
}
\value{
The path, invisibly.
}
\examples{
\dontrun{
pbd_save(pbd_dist(USArrests, keep = TRUE), "distances.npy")
}
}
