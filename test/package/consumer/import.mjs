import * as http from 'node:http';
import * as lastword from 'lastword';
import * as client from 'lastword/client';
import * as inbox from 'lastword/inbox';
import * as machines from 'lastword/machines';
import * as testing from 'lastword/testing';
import tour from './tour.cjs';

tour({ lastword, client, inbox, machines, testing }, http);
