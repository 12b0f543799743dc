\name{pbd_dist}
\alias{pbd_dist}
\title{Distances between rows}
\description{Computes what \code{\link[stats]{dist}} does, on all of the daemon's workers.}
\usage{
pbd_dist(x, method = "euclidean", diag = FALSE, upper = FALSE, p = 2, y = NULL,
         keep = FALSE, weights = NULL, variances = NULL, inverse_covariance = NULL,
         by = "rows")
}
\arguments{
  \item{x}{a numeric or logical matrix, data frame or vector, a sparse matrix, or a handle from
    \code{\link{pbd_put}}.}
  \item{method}{a method of \code{dist}, which may be abbreviated, or the whole name of another
    that the daemon knows, such as \code{"cosine"}, \code{"correlation"}, \code{"spearman"},
    \code{"braycurtis"}, \code{"jaccard"} or \code{"mahalanobis"}.}
  \item{diag, upper}{whether printing shows the diagonal and the upper triangle.}
  \item{p}{the power of the Minkowski distance.}
  \item{y}{like \code{x}, with as many columns. If given, each row of \code{x} is compared with
    each row of \code{y}.}
  \item{keep}{\code{TRUE} or a new name leaves the result on the daemon. \code{\link{pbd_keep}}
    gives more choices.}
  \item{weights}{a weight for each column. With weights, a missing value makes its distances
    \code{NA}.}
  \item{variances, inverse_covariance}{for \code{"seuclidean"} and \code{"mahalanobis"}. By
    default they are those of the rows of \code{x} and \code{y} together.}
  \item{by}{\code{"columns"} compares the columns, without the time that \code{t(x)} takes.}
}
\value{
A \code{"dist"} object; with \code{y}, a matrix with a row for each row of \code{x}; with
\code{keep}, a handle.
}
\examples{
\dontrun{
plot(hclust(pbd_dist(USArrests, "manhattan")))
pbd_dist(USArrests[1:3, ], y = USArrests[4:5, ])
}
}
