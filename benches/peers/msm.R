# msm on a log of clinic.vss. Usage: Rscript msm.R LOG
# Prints the seconds from reading the log to the fit, and the greatest log-likelihood.

library(msm)

start <- Sys.time()
visits <- read.csv(commandArgs(trailingOnly = TRUE)[1])
entries <- data.frame(patient = unique(visits$patient), time = 0, grade = 1)
visits <- rbind(entries, visits)
visits <- visits[order(visits$patient, visits$time), ]
rates <- rbind(c(0, 0.3, 0), c(0.2, 0, 0.15), c(0, 0.1, 0))
fitted <- msm(grade ~ time, subject = patient, data = visits, qmatrix = rates)
cat(sprintf("%f %.6f\n", as.numeric(Sys.time() - start, units = "secs"), logLik(fitted)))
