;;; ptrace.el --- Trace the page faults of programs that Emacs starts  -*- lexical-binding: t -*-

;; Version: 0.2.0
;; Package-Requires: ((emacs "27.1"))
;; Keywords: tools
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; `ptrace-on' traces every program that Emacs starts, until `ptrace-off'.
;; `ptrace-append' adds the newest records to the buffer PAGE TRACE, where
;; RET and `next-error' go to their source lines.

;;; Code:

(require 'compile)
(require 'subr-x)

(defgroup ptrace nil
  "Page tracing with the ptrace program."
  :group 'tools)

(defcustom ptrace-program "ptrace"
  "The name or path of the ptrace program."
  :type 'string)

(defcustom ptrace-on-options nil
  "Options for \"ptrace on\", such as (\"--level\" \"touches\")."
  :type '(repeat string))

(defcustom ptrace-print-options '("-n" "1000")
  "Options for \"ptrace print\"."
  :type '(repeat string))

(defconst ptrace-buffer-name "PAGE TRACE")

(defvar ptrace--trace nil
  "The file that `ptrace-on' last recorded to.")

(defun ptrace--run (&rest arguments)
  "Run ptrace with ARGUMENTS, show its messages and return its output."
  (when (file-remote-p default-directory)
    (user-error "Only local programs can be traced"))
  (let ((messages (make-temp-file "ptrace"))
        (coding-system-for-read 'utf-8-unix))
    (unwind-protect
        (with-temp-buffer
          ;; With no shell in between, Emacs is the process whose children are traced.
          (let ((status (apply #'call-process ptrace-program nil (list t messages) nil arguments))
                (said (with-temp-buffer
                        (insert-file-contents messages)
                        (string-trim (buffer-string)))))
            (cond ((not (eql status 0))
                   (user-error "%s" (if (equal said "") (format "ptrace: %s" status) said)))
                  ((not (equal said ""))
                   (message "%s" said)))
            (buffer-string)))
      (delete-file messages))))

(defun ptrace--read-options (defaults)
  "Return DEFAULTS, edited by the user if there is a prefix argument."
  (if current-prefix-arg
      (split-string-and-unquote (read-string "Options: " (combine-and-quote-strings defaults)))
    defaults))

;;;###autoload
(defun ptrace-on (&optional options)
  "Trace the programs started by Emacs from now on, into ptrace.data.
OPTIONS replace `ptrace-on-options'; a prefix argument asks for them."
  (interactive (list (ptrace--read-options ptrace-on-options)))
  (let ((trace (expand-file-name "ptrace.data")))
    (apply #'ptrace--run "on" (append (or options ptrace-on-options) (list "-o" trace)))
    (setq ptrace--trace trace)))

;;;###autoload
(defun ptrace-off ()
  "Stop tracing."
  (interactive)
  (ptrace--run "off"))

(define-compilation-mode ptrace-mode "Page trace"
  "Major mode for listings of page traces."
  (setq-local compilation-error-regexp-alist '(("^.*  \\(.+\\):\\([0-9]+\\)$" 1 2 nil 1)))
  (setq truncate-lines t))

;;;###autoload
(defun ptrace-append (&optional options)
  "Append the trace's newest records to the buffer PAGE TRACE, and show it.
The trace is the one that `ptrace-on' made, or else ptrace.data.
OPTIONS replace `ptrace-print-options'; a prefix argument asks for them."
  (interactive (list (ptrace--read-options ptrace-print-options)))
  (let ((listing (apply #'ptrace--run "print" "--lines"
                        "-i" (or ptrace--trace (expand-file-name "ptrace.data"))
                        (or options ptrace-print-options)))
        (inhibit-read-only t))
    (pop-to-buffer ptrace-buffer-name)
    (unless (derived-mode-p 'ptrace-mode)
      (ptrace-mode))
    (goto-char (point-max))
    (unless (bobp)
      (insert "\f\n"))
    (save-excursion (insert listing))
    (setq compilation-current-error (point-marker)
          next-error-last-buffer (current-buffer))))

(provide 'ptrace)
;;; ptrace.el ends here
