\name{pbd_read}
\alias{pbd_read}
\title{Read a file to a handle}
\description{
Reads any file that \command{pbdctl} reads, with the same readers: tables of text, NumPy's and SciPy's
files, Matrix Market, LIBSVM, \file{.fvecs}, HDF5 (\file{.h5ad}, 10x and BIOM) and a 10x folder,
also under gzip. The data never becomes an R object.
}
\usage{
pbd_read(path, name = NULL, replace = FALSE, scratch = FALSE, mode = "mw",
         method = NULL, member = NULL, type = NULL, integers = NULL,
         header = NULL, labels = NULL, label_column = NULL, columns = NULL,
         rows = NULL, na = NULL, empty_rows = NULL, sep = NULL,
         decimal = NULL, quote = NULL, comment = NULL, skip = NULL,
         encoding = NULL)
}
\arguments{
  \item{path}{a file, a 10x folder or a connection.}
  \item{name, replace, scratch}{as for \code{\link{pbd_put}}.}
  \item{mode}{\code{"mw"} for a file that R can open, or \code{"spmd"} for a path on the workers'
    hosts, inside the daemon's \code{data_dirs}.}
  \item{method}{\code{"precomputed"} if the file holds distances, as a square, a triangle or pairs.}
  \item{member}{the array to read from a file that holds several, such as \code{"obsm/X_pca"}.}
  \item{type}{\code{"f64"}, \code{"f32"}, \code{"i64"}, \code{"i32"} or \code{"bool"}.}
  \item{integers}{\code{"exact"}, or \code{"round"} to let a float type round an integer.}
  \item{header, labels}{whether the first row names the columns, and the first column the rows.}
  \item{label_column}{the name or position of the column that names the rows.}
  \item{columns}{names or positions, among which the column of labels counts; or one string, such as
    \code{"height,4-"}.}
  \item{rows}{a range of a table's rows, as \code{2:100} or \code{"2-"}.}
  \item{na}{one more text that stands for a missing value.}
  \item{empty_rows}{what a row of empty cells is: \code{"missing"} or \code{"skip"}.}
  \item{sep, decimal}{the separator of cells, where \code{" "} is any run of blanks, and the decimal
    mark.}
  \item{quote}{\code{"double"}, or \code{"none"} if a quote is a character like any other.}
  \item{comment}{what comment lines start with, or \code{"none"}.}
  \item{skip}{the number of lines to pass over at the top.}
  \item{encoding}{that of text which is not UTF-8, such as \code{"windows-1252"}.}
}
\details{
An option that is \code{NULL} is worked out from the file. Where a file can be read in two ways, the
error gives the arguments for each.

The workers of your own local daemon read the file where it lies. Any other daemon is sent its bytes,
which count against its memory until the array is made.
}
\value{
A handle, with the file's labels. A sparse file gives a sparse dataset, and \code{\link{pbd_get}}
gives distances as a \code{"dist"} object.
}
\examples{
\dontrun{
counts <- pbd_read("counts.csv")
pbd_hclust(counts, metric = "bray")
pbd_read("cells.h5ad", name = "cells", member = "layers/counts")
}
}
